# Widely used packages that are not web frameworks.
types:
  "{psycopg,psycopg2,pymysql,MySQLdb,mysql.connector,pyodbc,cx_Oracle,oracledb,pymssql,duckdb,aiosqlite,aiomysql,aiopg,asyncpg}.{connect,create_pool}": database
  "sqlalchemy.{create_engine,orm.Session,ext.asyncio.AsyncSession,ext.asyncio.create_async_engine}": database
  "sqlalchemy.{sql,sql.expression}": sqlalchemy
  "{requests.Session,requests.session,requests.Client,requests.AsyncClient,aiohttp.ClientSession,urllib3.PoolManager,httpx}": requests
  "Cryptodome": Crypto
  "{jose.jwt,authlib.jose.jwt}": jwt
  "jinja2.{Markup,utils.Markup}": markupsafe.Markup
  "cryptography.hazmat.{primitives.ciphers,decrepit.ciphers}": ciphers

sources: ["{wtforms,wtforms.fields}.{StringField,TextAreaField,SearchField,HiddenField,URLField,PasswordField}.data"]

sinks:
  - {rule: sql-injection, call: "*.text", args: [0], receiver: [db], untraced: built}
  - {rule: sql-injection, call: "{sqlalchemy.text,sqlalchemy.literal_column,sqlmodel.text,peewee.SQL,psycopg2.sql.SQL,psycopg.sql.SQL,pandas.read_sql,pandas.read_sql_query,duckdb.sql}", args: [0, text, sql], untraced: built}
  - {rule: command-injection, call: "{*.exec_command,pexpect.spawn,pexpect.run,invoke.run}", args: [0, command], untraced: built}
  - {rule: code-injection, call: "{pandas.eval,numexpr.evaluate,sympy.sympify}", args: [0]}
  - {rule: unsafe-deserialization, call: yaml.load, args: [0, stream], unless: {"1|Loader": [SafeLoader, CSafeLoader, BaseLoader, CBaseLoader]}, untraced: always, fix: {call: yaml.safe_load, keep: 1}}
  - {rule: unsafe-deserialization, call: yaml.load_all, args: [0, stream], unless: {"1|Loader": [SafeLoader, CSafeLoader, BaseLoader, CBaseLoader]}, untraced: always, fix: {call: yaml.safe_load_all, keep: 1}}
  - {rule: unsafe-deserialization, call: "yaml.{unsafe_load,full_load}", args: [0, stream], untraced: always, fix: {call: yaml.safe_load}}
  - {rule: unsafe-deserialization, call: "{dill.load,dill.loads,cloudpickle.load,cloudpickle.loads,jsonpickle.decode,jsonpickle.loads}", args: [0], untraced: always}
  - {rule: unsafe-deserialization, call: "{joblib.load,pandas.read_pickle,torch.load}", args: [0], unless: {weights_only: [true]}}
  - {rule: unsafe-deserialization, call: numpy.load, args: [0], when: {allow_pickle: [true]}}
  - {rule: template-injection, call: "{jinja2.Template,jinja2.Environment.from_string,mako.template.Template}", args: [0, source], untraced: built}
  - {rule: template-injection, call: "*.from_string", args: [0, source], receiver: [env, jinja, engine]}
  - {rule: xss, call: markupsafe.Markup, args: [0], untraced: built}
  - {rule: xss, call: jinja2.Environment, when: {autoescape: [false]}, severity: MEDIUM, fix: {set: {autoescape: "True"}}}
  - {rule: xss, call: jinja2.Environment, when: {autoescape: [null]}, severity: LOW}
  - {rule: ssrf, call: "requests.{get,post,put,patch,delete,head,options}", args: [0, url]}
  - {rule: ssrf, call: "{requests.request,requests.stream,urllib3.request}", args: [1, url]}
  - {rule: path-traversal, call: "{aiofiles.open,pandas.read_csv,pandas.read_excel}", args: [0]}
  - {rule: ldap-injection, call: "ldap3.Connection.search", args: [0, 1, search_base, search_filter], untraced: built}
  - {rule: ldap-injection, call: "*.search", args: [1, search_filter], when: {"1|search_filter": [<ldap>]}, untraced: built}
  - {rule: ldap-injection, call: "{*.search_s,*.search_st,*.search_ext,*.search_ext_s,ldap.initialize.search}", args: [0, 2, base, filterstr], untraced: built}
  - {rule: xpath-injection, call: "{*.xpath,lxml.etree.XPath,lxml.etree.ETXPath,elementpath.Selector}", args: [0, _path]}
  - {rule: xpath-injection, call: "lxml.etree.{parse,fromstring,XML}.{find,findall,findtext,iterfind}", args: [0]}
  - {rule: xpath-injection, call: "elementpath.{select,iter_select}", args: [1, path]}
  - {rule: tls-unverified, call: "*.{get,post,put,patch,delete,head,options,request,stream,Client,AsyncClient,client,resource}", when: {verify: [false]}, fix: {set: {verify: "True"}}}
  - {rule: tls-unverified, call: "*.Elasticsearch", when: {verify_certs: [false]}, fix: {set: {verify_certs: "True"}}}
  - {rule: tls-unverified, call: "*.set_missing_host_key_policy", when: {"0": [AutoAddPolicy, WarningPolicy]}, severity: MEDIUM}
  - {rule: jwt-unverified, call: jwt.decode, when: {verify: [false]}}
  - {rule: jwt-unverified, call: jwt.decode, when: {options.verify_signature: [false]}}
  - {rule: jwt-unverified, call: "jwt.{decode,encode}", when: {"2|algorithm|algorithms": ["none"]}}
  - {rule: weak-hash, call: "{Crypto.Hash.MD2,Crypto.Hash.MD4,Crypto.Hash.MD5,Crypto.Hash.SHA,Crypto.Hash.SHA1}.new"}
  - {rule: weak-hash, call: "cryptography.hazmat.primitives.hashes.{MD5,SHA1}"}
  - {rule: weak-cipher, call: "Crypto.Cipher.{DES,DES3,ARC2,ARC4,Blowfish,XOR}.new"}
  - {rule: weak-cipher, call: Crypto.Cipher.AES.new, when: {"1|mode": [MODE_ECB]}}
  - {rule: weak-cipher, call: "ciphers.{algorithms.TripleDES,algorithms.ARC4,algorithms.Blowfish,algorithms.IDEA,modes.ECB}"}
  - {rule: weak-key, call: "Crypto.PublicKey.{RSA,DSA}.generate", when: {"0|bits": [512, 768, 1024]}}
  - {rule: weak-key, call: "*.generate_private_key", when: {"0|1|key_size": [512, 768, 1024]}}

states:
  - {call: lxml.etree.XMLParser, when: {resolve_entities: [true]}, becomes: xml.UnsafeParser}
  - {call: lxml.etree.XMLParser, when: {resolve_entities: [null], no_network: [false]}, becomes: xml.UnsafeParser}

settings:
  - {rule: tls-unverified, name: requests.verify, values: [false], fix: "True"}

sanitizers:
  xss: ["{markupsafe,jinja2}.escape", "{bleach,nh3}.clean", markupsafe.Markup.format, "*.{escape_html,html_escape}"]
  ldap-injection: ["*.{escape_filter_chars,escape_dn_chars,escape_rdn,filter_format}"]
  sql-injection: ["{psycopg,psycopg2}.sql.{Identifier,Literal}", "*.{quote_name,quote_ident,escape_string,mogrify}"]
safe:
  - "{bcrypt,argon2,passlib.hash}.*"
  - "*.{generate_password_hash,make_password,hashpw,hash,encrypt,slugify}"
decoders: ["{yaml.safe_load,ujson.loads,orjson.loads,simplejson.loads}"]
