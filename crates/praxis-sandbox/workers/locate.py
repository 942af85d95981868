"""Prints where this Python and its installed packages are. A project's own folders are left out."""

import json
import os
import site
import sys

prefixes = {sys.prefix, sys.base_prefix}
installed = [*site.getsitepackages(), site.getusersitepackages()]
libraries = [os.path.join(prefix, name) for prefix in prefixes for name in ("lib", "lib64", "Python")]
modules = [path for path in sys.path if path in installed or path.startswith(tuple(libraries))]
support = [*libraries, os.path.join(sys.prefix, "pyvenv.cfg"), os.path.realpath(sys.executable)]
print(json.dumps({"executable": sys.executable, "modules": modules, "support": support}))
