---
# No variables: this role takes its work from the plan.
{}
