"""What a user can do to get something checked, where several reasons lead to the same step."""

NAME_THE_CHECKOUT = "pass --framework-path with the folder of your PaddleDetection"
FIX_THE_ERRORS = "fix the errors in the config first"
READ_THE_DATA = "check with the dataset in place, and without --no-data"
RUN_IT = "pass --smoke, which runs your code"
