<annotation>
  <size><width>144</width><height>112</height></size>
  <object><name>house</name><difficult>0</difficult><bndbox><xmin>12</xmin><ymin>50</ymin><xmax>56</xmax><ymax>94</ymax></bndbox></object>
  <object><name>triangle</name><difficult>0</difficult><bndbox><xmin>80</xmin><ymin>14</ymin><xmax>136</xmax><ymax>70</ymax></bndbox></object>
</annotation>
