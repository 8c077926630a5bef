from muster.render.role import Role

ROLE = Role("apptainer", lambda host: None)
