todo two
