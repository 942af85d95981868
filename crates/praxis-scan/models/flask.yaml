# Flask, with Werkzeug below it, and Quart and Bottle, which look the same.
request: flask.Request
types:
  "{quart,bottle}": flask
  "{flask.request,flask.globals.request,werkzeug.wrappers.Request,werkzeug.Request}": flask.Request
  "{werkzeug.wrappers.Response,werkzeug.Response,flask.wrappers.Response}": flask.Response
  "werkzeug.utils.redirect": flask.redirect
  "flask.Markup": markupsafe.Markup

sources:
  - "flask.Request.{args,form,values,cookies,headers,files,data,get_data,stream,query_string,view_args,path,full_path,url,base_url,referrer,user_agent,authorization,query,forms,params,body}"
json_sources: ["flask.Request.{json,get_json}", "*.RequestParser.parse_args", "{flask_restful,flask_restx}.reqparse.RequestParser.parse_args"]
route_values: [flask.Request.path]

sinks:
  - {rule: xss, call: "flask.{make_response,Response}", args: [body], unless: {"mimetype|content_type": [<plain>]}}
  - {rule: error-exposed, call: "flask.{make_response,Response,jsonify,abort}", args: ["*"]}
  - {rule: template-injection, call: "flask.{render_template_string,stream_template_string}", args: [0, source], untraced: built}
  - {rule: open-redirect, call: flask.redirect, args: [0, location]}
  - {rule: path-traversal, call: flask.send_file, args: [0, path_or_file]}
  - {rule: path-traversal, call: flask.send_from_directory, args: [0, directory]}
  - {rule: path-traversal, call: "*.save", args: [0, dst], when: {self: [<input>]}}
  - {rule: trust-boundary, call: "flask.session.{__setitem__,update,setdefault}", args: ["*"]}
  - {rule: debug-mode, call: "*.{run,run_simple}", when: {"debug|use_debugger": [true]}, receiver: [app, serving, socket, server, flask], severity: HIGH, fix: {set: {debug: "False"}}}
  - {rule: csrf-disabled, call: "*.exempt", receiver: [csrf]}
  - {rule: open-cors, call: "flask_cors.{CORS,cross_origin}", when: {"origins": [null, "*"], resources: [null], supports_credentials: [true]}}
  - {rule: open-cors, call: "flask_cors.{CORS,cross_origin}", when: {"origins": [null, "*"], resources: [null], supports_credentials: [null, false]}, severity: LOW}
  - {rule: open-cors, call: flask_cors.CORS, when: {resources: ["*"]}, severity: LOW}

settings:
  - {rule: debug-mode, name: flask.Flask.debug, values: [true], fix: "False"}
  - {rule: csrf-disabled, name: "{WTF_CSRF_ENABLED,WTF_CSRF_CHECK_DEFAULT,JWT_COOKIE_CSRF_PROTECT}", values: [false], fix: "True"}

sanitizers:
  xss: ["flask.{escape,jsonify,json.dumps}"]
  path-traversal: ["*.{secure_filename,safe_join}"]
  command-injection: ["*.secure_filename"]
  open-redirect: ["flask.Request.{url,base_url,path,full_path}"]
safe: ["flask.{url_for,render_template,render_template_string,send_file,send_from_directory,flash}"]
exits: ["{flask,werkzeug.exceptions,flask_restful}.abort"]
