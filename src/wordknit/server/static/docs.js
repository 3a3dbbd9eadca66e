// The schema has the project's examples only if it is asked for with the server's token.
// So once the user has given a token, Swagger UI starts anew with that.

function start(token) {
  const root = document.createElement("div"), docs = document.getElementById("docs");
  docs.replaceChildren(root);
  const authorize = () => ({ HTTPBearer }) => start(HTTPBearer?.value);
  const ui = SwaggerUIBundle({
    domNode: root,
    url: docs.dataset.schema,
    validatorUrl: null, // or it sends the address to a third party
    tryItOutEnabled: true,
    requestInterceptor(request) {
      if (token && request.loadSpec) request.headers.Authorization = `Bearer ${token}`;
      return request;
    },
    onComplete() {
      if (token) ui.preauthorizeApiKey("HTTPBearer", token);
    },
    plugins: [() => ({ statePlugins: { auth: { wrapActions: { authorizeWithPersistOption: authorize } } } })],
  });
}

start();
