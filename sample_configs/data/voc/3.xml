<annotation>
  <size><width>128</width><height>128</height></size>
  <object><name>diamond</name><difficult>0</difficult><bndbox><xmin>36</xmin><ymin>40</ymin><xmax>96</xmax><ymax>100</ymax></bndbox></object>
</annotation>
