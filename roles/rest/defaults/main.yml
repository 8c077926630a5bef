---
rest_config:
  rest: {}
rest_jwt_key: ""
