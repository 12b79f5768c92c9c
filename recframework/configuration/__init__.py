"""What staff configure, as a whole: its one check, and the file that moves it between sites."""

PARAMETER = "param_"  # begins the name of a form's or a fault's field for a plugin's parameter
