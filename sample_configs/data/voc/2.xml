<annotation>
  <size><width>96</width><height>144</height></size>
  <object><name>triangle</name><difficult>0</difficult><bndbox><xmin>10</xmin><ymin>8</ymin><xmax>58</xmax><ymax>56</ymax></bndbox></object>
  <object><name>diamond</name><difficult>0</difficult><bndbox><xmin>40</xmin><ymin>84</ymin><xmax>84</xmax><ymax>128</ymax></bndbox></object>
  <object><name>square</name><difficult>0</difficult><bndbox><xmin>4</xmin><ymin>100</ymin><xmax>32</xmax><ymax>128</ymax></bndbox></object>
</annotation>
