<annotation>
  <size><width>160</width><height>96</height></size>
  <object><name>square</name><difficult>0</difficult><bndbox><xmin>8</xmin><ymin>10</ymin><xmax>48</xmax><ymax>50</ymax></bndbox></object>
  <object><name>house</name><difficult>0</difficult><bndbox><xmin>90</xmin><ymin>30</ymin><xmax>142</xmax><ymax>82</ymax></bndbox></object>
</annotation>
