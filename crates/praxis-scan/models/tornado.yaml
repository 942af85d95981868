types:
  "tornado.websocket.WebSocketHandler": tornado.web.RequestHandler

sources:
  - "tornado.web.RequestHandler.{get_argument,get_arguments,get_query_argument,get_query_arguments,get_body_argument,get_body_arguments,get_cookie,path_args,path_kwargs}"
  - "tornado.web.RequestHandler.request.{arguments,query_arguments,body_arguments,body,headers,cookies,files,query,uri,path}"

sinks:
  - {rule: xss, call: "tornado.web.RequestHandler.{write,finish}", args: [body]}
  - {rule: error-exposed, call: "tornado.web.RequestHandler.{write,finish}", args: [0]}
  - {rule: open-redirect, call: tornado.web.RequestHandler.redirect, args: [0, url]}
  - {rule: template-injection, call: tornado.template.Template, args: [0], untraced: built}
  - {rule: ssrf, call: "tornado.httpclient.{AsyncHTTPClient,HTTPClient}.fetch", args: [0]}
  - {rule: tls-unverified, call: "*.{fetch,HTTPRequest}", when: {validate_cert: [false]}, fix: {set: {validate_cert: "True"}}}
  - {rule: debug-mode, call: tornado.web.Application, when: {debug: [true]}, fix: {set: {debug: "False"}}}
  - {rule: csrf-disabled, call: tornado.web.Application, when: {xsrf_cookies: [false]}, fix: {set: {xsrf_cookies: "True"}}}

sanitizers:
  xss: ["tornado.escape.{xhtml_escape,json_encode,url_escape}"]
  open-redirect: [tornado.escape.url_escape, "tornado.web.RequestHandler.request.{uri,path}"]
safe: ["tornado.web.RequestHandler.{reverse_url,render_string}"]
decoders: [tornado.escape.json_decode]
