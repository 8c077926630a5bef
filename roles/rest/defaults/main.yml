---
rest_config: {}
rest_jwt_key: ""
