"""Signing in, and roles.

The admin's service principal may do anything. A lab host has no metadata service, so a VM's managed identity is
played by the service principal `identity_of(vm)`, which may do what that identity's roles allow.
"""

import secrets
from collections.abc import Iterable

from muster.clouds.azure.names import ASSIGNMENT, ROLE, VM, Json
from muster.clouds.azure.standin.refusal import Refusal
from muster.clouds.azure.standin.store import Kind, Operation, Query, Resource, Store
from muster.lab.standin.messages import Reply, Request
from muster.text import name_of

TENANT = "00000000-0000-4000-8000-00000000001a"
ADMIN = "lab-admin"


def identity_of(vm: str) -> str:
    return f"identity-of-{vm}"


class Roles(Kind):
    type = ROLE
    long_running = False

    def check_removal(self, resource: Resource) -> None:
        if any(
            name_of(item.properties["roleDefinitionId"]) == resource.name for item in self.store.of_type(ASSIGNMENT)
        ):
            raise Refusal(409, "RoleDefinitionHasAssignments", "There are role assignments referencing the role.")


class Assignments(Kind):
    type = ASSIGNMENT
    long_running = False

    def create(self, resource: Resource) -> Operation | None:
        role, scope = _role(self.store, resource), resource.id.rpartition("/providers/")[0]
        if not role or not any(_within(scope, allowed) for allowed in role["assignableScopes"]):
            raise Refusal(400, "RoleDefinitionDoesNotExist", "The role does not exist at this scope.")
        resource.properties["scope"] = scope
        return None

    def select(self, path: str, query: Query) -> Iterable[Resource]:
        """Those at the scope, above it and below it."""
        scope = path.rpartition("/providers/")[0]
        found = self.store.of_type(ASSIGNMENT)
        return [item for item in found if _within(item.id, scope) or _within(scope, item.properties["scope"])]


def _role(store: Store, assignment: Resource) -> Json | None:
    name = name_of(assignment.properties["roleDefinitionId"])
    return next((role.properties for role in store.of_type(ROLE) if role.name == name), None)


def _within(path: str, scope: str) -> bool:
    return f"{path.lower()}/".startswith(f"{scope.lower()}/")


class Access:
    def __init__(self, store: Store, secret: str) -> None:
        self._store, self._secret = store, secret
        self._clients: dict[str, str] = {}

    def sign_in(self, request: Request) -> Reply:
        tenant = f"{request.origin}/{request.path.split('/')[1]}"
        if request.path.endswith("/v2.0/.well-known/openid-configuration"):
            endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            links = {key: f"{tenant}/oauth2/v2.0/{name}" for key, name in endpoints.items()}
            return Reply(200, links | {"issuer": f"{tenant}/v2.0"})
        if not request.path.endswith("/oauth2/v2.0/token"):
            raise Refusal(404, "NotFound", f"The stand-in does not serve {request.path}.")
        form = request.form()
        if form.get("client_secret", form.get("client_assertion")) != self._secret:
            description = "AADSTS7000215: Invalid client secret provided."
            return Reply(401, {"error": "invalid_client", "error_description": description})
        token = secrets.token_hex()
        if form.get("scope") == f"{request.origin}/.default":
            self._clients[token] = form["client_id"]
        return Reply(200, {"access_token": token, "expires_in": 3600, "token_type": "Bearer"})

    def check(self, request: Request, action: str, scope: str) -> None:
        client = self._clients.get(request.headers.get("authorization", "").removeprefix("Bearer "))
        if client is None:
            raise Refusal(401, "InvalidAuthenticationToken", "The access token is invalid.")
        if client != ADMIN and action.lower() not in self._actions(client, scope):
            message = f"The client '{client}' does not have authorization to perform action '{action}' over '{scope}'."
            raise Refusal(403, "AuthorizationFailed", message)

    def _actions(self, client: str, scope: str) -> set[str]:
        vms = (vm for vm in self._store.of_type(VM) if identity_of(vm.name) == client)
        principals = {vm.body.get("identity", {}).get("principalId") for vm in vms}
        roles = [
            _role(self._store, item)
            for item in self._store.of_type(ASSIGNMENT)
            if item.properties["principalId"] in principals and _within(scope, item.properties["scope"])
        ]
        return {action.lower() for role in roles if role for part in role["permissions"] for action in part["actions"]}
