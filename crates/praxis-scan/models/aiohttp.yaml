request: aiohttp.web.Request
types:
  "aiohttp.{web_request,web_response,web_exceptions}": aiohttp.web
  "aiohttp.web.BaseRequest": aiohttp.web.Request
  "aiohttp.web.Request.rel_url": aiohttp.web.Request

sources:
  - "aiohttp.web.Request.{query,query_string,match_info,headers,cookies,post,text,read,content,multipart,path,path_qs}"
json_sources: [aiohttp.web.Request.json]

sinks:
  - {rule: xss, call: aiohttp.web.Response, args: [text, body], when: {content_type: [text/html]}}
  - {rule: error-exposed, call: "aiohttp.web.{Response,json_response,HTTPInternalServerError,HTTPBadRequest}", args: ["*"]}
  - {rule: open-redirect, call: "aiohttp.web.{HTTPFound,HTTPSeeOther,HTTPMovedPermanently,HTTPTemporaryRedirect,HTTPPermanentRedirect}", args: [0, location]}
  - {rule: path-traversal, call: aiohttp.web.FileResponse, args: [0, path]}
  - {rule: trust-boundary, call: "aiohttp_session.{get_session,new_session}.__setitem__", args: ["*"]}
  - {rule: tls-unverified, call: "{aiohttp.TCPConnector,requests.get,requests.post,requests.request}", when: {"ssl|verify_ssl": [false]}}
  - {rule: debug-mode, call: aiohttp.web.Application, when: {debug: [true]}, fix: {set: {debug: "False"}}}
  - {rule: xss, call: aiohttp_jinja2.setup, when: {autoescape: [false]}, severity: MEDIUM, fix: {set: {autoescape: "True"}}}

sanitizers:
  open-redirect: ["aiohttp.web.Request.{path,path_qs}"]
safe: ["aiohttp_jinja2.*", "*.url_for"]
