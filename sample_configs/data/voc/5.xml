<annotation>
  <size><width>128</width><height>96</height></size>
  <object><name>triangle</name><difficult>0</difficult><bndbox><xmin>6</xmin><ymin>30</ymin><xmax>50</xmax><ymax>74</ymax></bndbox></object>
  <object><name>square</name><difficult>0</difficult><bndbox><xmin>76</xmin><ymin>20</ymin><xmax>112</xmax><ymax>56</ymax></bndbox></object>
</annotation>
