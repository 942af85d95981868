# Django and Django REST framework.
request: django.Request
types:
  "{django.http.HttpRequest,django.http.request.HttpRequest,rest_framework.request.Request}": django.Request
  "django.http.response": django.http
  "django.db.{connection,connections}": database
  "django.utils.html.mark_safe": django.utils.safestring.mark_safe

sources:
  - "django.Request.{GET,POST,COOKIES,META,FILES,headers,body,query_params,path,path_info,get_full_path}"
  - "*.{cleaned_data,validated_data}"
json_sources: [django.Request.data]
route_values: ["django.Request.{path,path_info}"]

sinks:
  - {rule: xss, call: "django.http.{HttpResponse,HttpResponseBadRequest,HttpResponseNotFound,HttpResponseForbidden,HttpResponseServerError}", args: [0, content], unless: {"1|content_type": [<plain>]}}
  - {rule: xss, call: "django.utils.safestring.{mark_safe,SafeString}", args: [0], untraced: built}
  - {rule: xss, call: django.utils.html.format_html, args: [0]}
  - {rule: error-exposed, call: "{django.http.HttpResponse,django.http.HttpResponseServerError,django.http.HttpResponseBadRequest,django.http.JsonResponse,rest_framework.response.Response}", args: [0, content, data]}
  - {rule: template-injection, call: "django.template.{Template,base.Template}", args: [0, template_string], untraced: built}
  - {rule: open-redirect, call: "{django.shortcuts.redirect,django.http.HttpResponseRedirect,django.http.HttpResponsePermanentRedirect}", args: [0, to, redirect_to]}
  - {rule: sql-injection, call: "*.raw", args: [0, raw_query], receiver: [objects, queryset, qs], untraced: built}
  - {rule: sql-injection, call: "*.extra", args: [select, where, tables, order_by], untraced: built}
  - {rule: sql-injection, call: "django.db.models.{expressions.RawSQL,RawSQL}", args: [0, sql], untraced: built}
  - {rule: trust-boundary, call: "django.Request.session.{__setitem__,update,setdefault}", args: ["*"]}
  - {rule: mass-assignment, call: "*.{create,update,get_or_create,update_or_create,create_user}", args: ["**"], receiver: [objects]}
  - {rule: password-stored, call: "*.{create,update,get_or_create,update_or_create}", args: [password], receiver: [objects]}
  - {rule: csrf-disabled, call: django.views.decorators.csrf.csrf_exempt}

settings:
  - {rule: open-cors, name: "{CORS_ALLOW_ALL_ORIGINS,CORS_ORIGIN_ALLOW_ALL}", values: [true], fix: "False"}
  - {rule: mass-assignment, name: Meta.fields, values: [__all__], severity: LOW}
  - {rule: weak-hash, name: PASSWORD_HASHERS, values: [django.contrib.auth.hashers.MD5PasswordHasher, django.contrib.auth.hashers.SHA1PasswordHasher]}
  - {rule: unsafe-deserialization, name: SESSION_SERIALIZER, values: [django.contrib.sessions.serializers.PickleSerializer], severity: MEDIUM}

sanitizers:
  xss: ["django.utils.html.{escape,conditional_escape,format_html,format_html_join,escapejs,json_script,strip_tags}", "*.render"]
  path-traversal: ["*.{safe_join,get_valid_filename}", "django.Request.FILES.{name,get.name}"]
  open-redirect: ["django.Request.{path,path_info,get_full_path}", django.utils.http.urlencode]
safe:
  - "django.shortcuts.{render,get_object_or_404,get_list_or_404}"
  - "{django.urls.reverse,django.urls.reverse_lazy,django.template.loader.render_to_string,django.contrib.auth.authenticate,django.core.signing.loads}"
  - "django.contrib.auth.hashers.*"
