"""`connect`: adding the server and a skill to a project's settings for an agent."""
