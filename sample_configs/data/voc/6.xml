<annotation>
  <size><width>112</width><height>128</height></size>
  <object><name>house</name><difficult>0</difficult><bndbox><xmin>8</xmin><ymin>6</ymin><xmax>56</xmax><ymax>54</ymax></bndbox></object>
  <object><name>diamond</name><difficult>0</difficult><bndbox><xmin>52</xmin><ymin>70</ymin><xmax>104</xmax><ymax>122</ymax></bndbox></object>
</annotation>
