# FastAPI and Starlette. A route's parameters are sources too, unless their type rules that out.
request: fastapi.Request
types:
  "{starlette.requests,fastapi.requests,starlette.websockets}": fastapi
  "fastapi.WebSocket": fastapi.Request
  "{starlette.responses,fastapi.responses}": fastapi

sources:
  - "fastapi.Request.{query_params,path_params,headers,cookies,body,form,stream,receive_text,receive_bytes}"
json_sources: ["fastapi.Request.{json,receive_json}"]

sinks:
  - {rule: xss, call: fastapi.HTMLResponse, args: [0, content]}
  - {rule: xss, call: fastapi.Response, args: [0, content], when: {media_type: [text/html]}}
  - {rule: error-exposed, call: "fastapi.{HTTPException,JSONResponse,PlainTextResponse,HTMLResponse,Response}", args: ["*"]}
  - {rule: open-redirect, call: fastapi.RedirectResponse, args: [0, url]}
  - {rule: path-traversal, call: fastapi.FileResponse, args: [0, path]}
  - {rule: trust-boundary, call: "fastapi.Request.session.{__setitem__,update,setdefault}", args: ["*"]}
  - {rule: debug-mode, call: "{fastapi.FastAPI,starlette.applications.Starlette}", when: {debug: [true]}, fix: {set: {debug: "False"}}}
  - {rule: open-cors, call: "*.{add_middleware,Middleware,CORSMiddleware}", when: {allow_origins: ["*"], allow_credentials: [true]}}
  - {rule: open-cors, call: "*.{add_middleware,Middleware,CORSMiddleware}", when: {allow_origins: ["*"], allow_credentials: [null, false]}, severity: LOW}

safe: ["*.{TemplateResponse,url_for,url_path_for}"]
