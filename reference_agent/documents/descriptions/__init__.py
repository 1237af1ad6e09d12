"""Whose description of a table or column is shown, where several origins give one."""
