# The language and its standard library.
types:
  "builtins.eval": eval
  "builtins.exec": exec
  "{io,codecs,builtins}.open": open
  "{cPickle,_pickle}": pickle
  "pathlib.{PosixPath,WindowsPath,PurePath,PurePosixPath}": pathlib.Path
  "pathlib.Path.{resolve,absolute,expanduser,joinpath,parent,parents,with_name,with_suffix,cwd,home}": pathlib.Path
  "posixpath": os.path
  "urllib.request.{build_opener,OpenerDirector}": urllib.opener
  "{http.server,BaseHTTPServer}.{BaseHTTPRequestHandler,SimpleHTTPRequestHandler,CGIHTTPRequestHandler}": http.server.Handler
  "logging.{getLogger,Logger,LoggerAdapter}": logging
  "xml.etree.cElementTree": xml.etree.ElementTree
  "xml.etree.ElementTree.{parse,fromstring,XML,Element,ElementTree}": xml.Element
  "xml.Element.{getroot,find}": xml.Element
  "sqlite3.{connect,Connection,Cursor}": database
  "database.{cursor,connect,begin,acquire,getconn,connection,session}": database

sources:
  - "http.server.Handler.{path,headers,rfile,requestline}"
  - "cgi.{FieldStorage,parse,parse_multipart}"
local_sources: [input, raw_input, sys.argv]
labels:
  weak-random:
    - "{random,random.Random,numpy.random}.{random,randint,randrange,choice,choices,sample,getrandbits,randbytes,uniform,triangular,gauss,normalvariate}"
  error-exposed: ["traceback.{format_exc,format_exception,format_tb,format_stack}"]

sinks:
  - {rule: code-injection, call: eval, args: [0], untraced: always, fix: {call: ast.literal_eval, keep: 1}}
  - {rule: code-injection, call: "{exec,execfile}", args: [0], untraced: always}
  - {rule: code-injection, call: "{__import__,importlib.import_module,runpy.run_module,runpy.run_path}", args: [0, name], remote_only: true, severity: HIGH}
  - {rule: command-injection, call: "{os.system,os.popen,subprocess.getoutput,subprocess.getstatusoutput,asyncio.create_subprocess_shell,commands.getoutput}", args: [0, command, cmd], untraced: always}
  - {rule: command-injection, call: "subprocess.{run,call,check_call,check_output,Popen}", args: [0, args], when: {shell: [true]}, untraced: always}
  - {rule: command-injection, call: "subprocess.{run,call,check_call,check_output,Popen}", args: [program], remote_only: true, unless: {shell: [true]}}
  - {rule: command-injection, call: "{os.execl,os.execlp,os.execv,os.execvp,os.execve,os.startfile,pty.spawn,asyncio.create_subprocess_exec}", args: [program], remote_only: true}
  - {rule: unsafe-deserialization, call: "{pickle,marshal}.{load,loads,Unpickler}", args: [0, file, data], untraced: always}
  - {rule: unsafe-deserialization, call: shelve.open, args: [0]}
  - {rule: sql-injection, call: "database.{execute,executemany,executescript,exec_driver_sql,fetch,fetchrow,fetchval,query}", args: [0, sql, query, statement, operation], untraced: built}
  - rule: sql-injection
    call: "*.{execute,executemany,executescript,exec_driver_sql,execute_sql,fetch,fetchrow,fetchval,fetch_all,fetch_one,query,exec,raw,scalar,scalars}"
    args: [0, sql, query, statement, operation]
    when: {"0|sql|query|statement|operation": [<sql>]}
    untraced: built
  - {rule: sql-injection, call: "*.{execute,executemany,executescript}", args: [0, sql, query], receiver: [cur, conn, db, database, engine, session]}
  - {rule: path-traversal, call: "{open,gzip.open,bz2.open,tarfile.open,zipfile.ZipFile,io.FileIO}", args: [0, file, filename]}
  - {rule: path-traversal, call: "os.{open,remove,unlink,rmdir,removedirs,mkdir,makedirs,listdir,scandir,walk,chmod,chown,stat,truncate}", args: [0, path]}
  - {rule: path-traversal, call: "{os.rename,os.replace,os.link,os.symlink,shutil.copy,shutil.copy2,shutil.copyfile,shutil.copytree,shutil.move}", args: [0, 1, src, dst]}
  - {rule: path-traversal, call: "{shutil.rmtree,glob.glob}", args: [0]}
  - {rule: path-traversal, call: "pathlib.Path.{open,read_text,read_bytes,write_text,write_bytes,unlink,rmdir,mkdir,iterdir,glob,rglob,touch,rename,chmod}", args: [self]}
  # These only tell whether a file is there.
  - {rule: path-traversal, call: "os.path.{exists,isfile,isdir,getsize}", args: [0], severity: MEDIUM}
  - {rule: path-traversal, call: "pathlib.Path.{exists,is_file,is_dir,stat}", args: [self], severity: MEDIUM}
  - {rule: path-traversal, call: tarfile.open.extractall, unless: {"filter|members": [<given>]}, severity: MEDIUM, fix: {set: {filter: '"data"'}}}
  - {rule: ssrf, call: "{urllib.request.urlopen,urllib.request.urlretrieve,urllib.opener.open,urllib2.urlopen}", args: [0, url]}
  - {rule: ssrf, call: "{http.client.HTTPConnection,http.client.HTTPSConnection,socket.create_connection,ftplib.FTP}", args: [0, host]}
  - {rule: xpath-injection, call: "xml.Element.{find,findall,findtext,iterfind}", args: [0, path]}
  - {rule: xxe, call: "xml.UnsafeParser.{parse,feed}", args: [0], untraced: always}
  - {rule: xxe, call: "*.{parse,parseString,fromstring,XML}", args: [0], when: {"1|parser": [xml.UnsafeParser]}, untraced: always}
  - {rule: xss, call: http.server.Handler.wfile.write, args: [0]}
  - {rule: error-exposed, call: "http.server.Handler.{wfile.write,send_error}", args: ["*"]}
  - {rule: open-redirect, call: "*.{send_header,set_header}", args: [1], when: {"0": [location]}}
  - {rule: open-cors, call: "*.{send_header,set_header,add_header,add}", when: {"0": [access-control-allow-origin], "1": ["*"]}, severity: LOW}
  - {rule: weak-hash, call: "hashlib.{md5,sha1}", unless: {usedforsecurity: [false]}, fix: {call: hashlib.sha256}}
  - {rule: weak-hash, call: hashlib.new, when: {"0|name": [md2, md4, md5, sha, sha1, sha-1]}, unless: {usedforsecurity: [false]}}
  - {rule: weak-cipher, call: "ssl.{SSLContext,wrap_socket}", when: {"0|protocol|ssl_version": [PROTOCOL_SSLv2, PROTOCOL_SSLv3, PROTOCOL_TLSv1, PROTOCOL_TLSv1_1]}}
  - {rule: tls-unverified, call: ssl._create_unverified_context, fix: {call: ssl.create_default_context}}
  - {rule: tls-unverified, call: "*.{wrap_socket,PoolManager,HTTPSConnectionPool}", when: {cert_reqs: [CERT_NONE]}}
  - {rule: password-logged, call: "{print,pprint.pprint,logging.debug,logging.info,logging.warning,logging.warn,logging.error,logging.exception,logging.critical,logging.log}", args: ["*"]}
  - {rule: password-logged, call: "*.{debug,info,warning,warn,error,exception,critical}", args: ["*"], receiver: [log]}
  - {rule: password-stored, call: "*.{execute,executemany}", args: ["*"], when: {"0": [<write>]}}
  - {rule: mass-assignment, call: setattr, args: [1]}
  - {rule: mass-assignment, call: "*.update", args: [0], receiver: [__dict__]}
  - {rule: weak-random, call: "*.{set_cookie,set_password,set_secure_cookie}", args: [0, 1, value]}
  - {rule: insecure-cookie, call: "*.{set_cookie,set_signed_cookie}", when: {secure: [false]}, fix: {set: {secure: "True"}}}
  - {rule: insecure-cookie, call: "*.{set_cookie,set_signed_cookie}", when: {secure: [null], "1|value": [<given>]}, severity: LOW, fix: {set: {secure: "True"}}}
  - {rule: scriptable-cookie, call: "*.{set_cookie,set_signed_cookie}", when: {httponly: [false]}, fix: {set: {httponly: "True"}}}
  - {rule: scriptable-cookie, call: "*.{set_cookie,set_signed_cookie}", when: {httponly: [null], "0|key": [<secret>]}, fix: {set: {httponly: "True"}}}

states:
  - {call: "*.setFeature", when: {"0": [feature_external_ges, feature_external_pes], "1": [true]}, becomes: xml.UnsafeParser}

settings:
  - {rule: tls-unverified, name: verify_mode, values: [CERT_NONE], severity: MEDIUM}
  - {rule: tls-unverified, name: check_hostname, values: [false], severity: MEDIUM}
  - {rule: tls-unverified, name: _create_default_https_context, values: [_create_unverified_context]}
  - {rule: open-cors, name: Access-Control-Allow-Origin, values: ["*"], severity: LOW}
  - {rule: debug-mode, name: DEBUG, values: [true], fix: "False"}
  - {rule: insecure-cookie, name: "{SESSION,CSRF,REMEMBER,JWT}_COOKIE_SECURE", values: [false], fix: "True"}
  - {rule: scriptable-cookie, name: "{SESSION,REMEMBER}_COOKIE_HTTPONLY", values: [false], severity: MEDIUM, fix: "True"}

sanitizers:
  xss: [html.escape, cgi.escape, "xml.sax.saxutils.{escape,quoteattr}", "urllib.parse.{quote,quote_plus,urlencode}", "base64.{b64encode,urlsafe_b64encode}"]
  command-injection: ["{shlex,pipes}.quote", shlex.join, urllib.parse.quote_plus]
  path-traversal: [os.path.basename, "pathlib.Path.{name,stem,suffix}", urllib.parse.quote_plus]
  open-redirect: ["urllib.parse.{quote,quote_plus,urlencode}", "urllib.parse.{urlparse,urlsplit}.{query,fragment}"]
  ssrf: ["urllib.parse.{quote_plus,urlencode}"]
safe:
  - "{int,float,bool,len,ord,abs,round,hash,id,type,isinstance,hasattr,callable,any,all,sum,range,hex}"
  - "{uuid,decimal,math,time,datetime,datetime.datetime,datetime.date,ipaddress,hashlib,hmac,secrets,tempfile}.*"
  - "os.path.{exists,isfile,isdir,getsize,getmtime}"
  - "*.{hexdigest,digest,count,index,find,rfind,startswith,endswith,isdigit,exists,isoformat,strftime,is_valid}"
lookups:
  - "*.{get,filter,filter_by,exclude,query,execute,where,first,all,find_one,fetch,load,create,get_or_create,get_or_404,select,search,save,delete,update,post,send,request}"
  - "{getattr,os.getenv,mimetypes.guess_type}"
pure:
  - "{str,repr,bytes,bytearray,format,list,tuple,set,frozenset,sorted,reversed,enumerate,zip,map,filter,iter,next,min,max,chr,compile}"
  - "{base64,binascii,codecs,zlib,os.path,urllib.parse,textwrap,string,html,re,copy,itertools,shlex,json,pathlib,pathlib.Path}.*"
  - "{io.BytesIO,pickle.dumps,urllib.request.url2pathname,urllib.request.Request}"
normalizers: ["os.path.{realpath,abspath,normpath}", pathlib.Path.resolve]
unescapers: ["base64.{b64decode,urlsafe_b64decode}", "urllib.parse.{unquote,unquote_plus}", html.unescape]
decoders: ["json.{loads,load}", ast.literal_eval]
exits: [sys.exit, os._exit, exit, quit]
mappings: ["collections.{OrderedDict,defaultdict}", "configparser.{ConfigParser,RawConfigParser}", types.SimpleNamespace]
sequences: [io.StringIO, collections.deque, "{queue,asyncio}.{Queue,LifoQueue,SimpleQueue}"]
