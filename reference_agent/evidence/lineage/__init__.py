"""Where the values of each column come from: the SQL of views and models, copies and renames."""
