"""What staff configure, as a whole: its one check, and the file that moves it between sites."""
