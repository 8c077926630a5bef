from muster.render.role import Role

ROLE = Role("accounting", lambda host: None)
