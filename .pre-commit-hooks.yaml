- id: detcheck
  name: detcheck
  description: Checks the training configs that use the changed files, without opening their data.
  entry: detcheck --changed --no-data
  language: python
  files: (?i)\.(config|ipynb|pbtxt|py|yaml|yml)$|(^|/)detcheck\.lock$
  require_serial: true
