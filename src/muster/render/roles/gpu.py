from muster.render.role import Role

ROLE = Role("gpu", lambda host: None)
