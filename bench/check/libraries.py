"""Learn a real library's error in one piece of code, and recall it from different code.

usage: libraries.py PRAXIS

Installs the libraries into a scratch environment. All lessons share one store.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from project import Project

PACKAGES = (
    "pytest numpy==2.2.* pandas==2.2.* pydantic==2.* pyyaml==6.* jinja2==3.1.* sqlalchemy==2.0.* pillow httpx"
)

# The code that fails, what to replace in it and with what, and other code with the same cause.
CASES = [
    (
        "import numpy as np\ndef run():\n    return np.zeros(3, dtype=np.float)\n",
        ("np.float", "float"),
        "import numpy\ndef scale(x):\n    return numpy.float(x) / 2\ndef run():\n    scale('4')\n",
    ),
    (
        "import numpy as np\ndef run():\n    return [np.NaN]\n",
        ("NaN", "nan"),
        "import numpy\nclass Gauge:\n    empty = numpy.NaN\n",
    ),
    (
        "import pandas as pd\ndef run():\n    df = pd.DataFrame()\n    return df.append(df)\n",
        ("df.append(df)", "pd.concat([df, df])"),
        "from pandas import DataFrame\ndef run():\n    log = DataFrame({'a': [1]})\n"
        "    log = log.append({'a': 2})\n",
    ),
    (
        "import pandas as pd\ndef run():\n    return pd.DataFrame({'a': [1]}).drop('a', 1)\n",
        ("'a', 1", "'a', axis=1"),
        "import pandas\ndef run():\n    table = pandas.DataFrame({'x': [], 'y': []})\n"
        "    table.drop(['x'], 1)\n",
    ),
    (
        "from pydantic import BaseModel, Field\nclass User(BaseModel):\n    name: str = Field(regex='^a')\n"
        "def run():\n    pass\n",
        ("regex", "pattern"),
        "import pydantic\ndef run():\n    return pydantic.Field('x', min_length=1, regex=r'\\d+')\n",
    ),
    (
        "import yaml\ndef run():\n    return yaml.load('a: 1')\n",
        ("yaml.load", "yaml.safe_load"),
        "import io\nfrom yaml import load\ndef run():\n    settings = load(io.StringIO('[1]'))\n",
    ),
    (
        "from jinja2 import Markup\ndef run():\n    return Markup('a')\n",
        ("jinja2", "markupsafe"),
        "def run():\n    from jinja2 import Environment, Markup\n",
    ),
    (
        "from sqlalchemy import *\ndef run():\n"
        "    create_engine('sqlite://').connect().execute('select 1')\n",
        ("'select 1'", "text('select 1')"),
        "import sqlalchemy as sa\ndef run():\n    with sa.create_engine('sqlite://').begin() as db:\n"
        "        db.execute('create table t (a int)')\n",
    ),
    (
        "from PIL import Image\ndef run():\n    Image.new('L', (4, 4)).resize((2, 2), Image.ANTIALIAS)\n",
        ("ANTIALIAS", "LANCZOS"),
        "import PIL.Image\nFILTERS = {'best': PIL.Image.ANTIALIAS}\n",
    ),
    (
        "import httpx\ndef run():\n    return httpx.Client(proxies=None)\n",
        ("proxies", "proxy"),
        "from httpx import Client\nclass Api:\n    def __init__(self):\n"
        "        self.http = Client(timeout=3, proxies={})\n"
        "def run():\n    Api()\n",
    ),
    (
        "import numpy as np\ndef run():\n    if np.arange(3) > 0:\n        return 1\n",
        ("np.arange(3) > 0", "(np.arange(3) > 0).any()"),
        "import numpy\ndef run():\n    mask = numpy.ones((2, 2))\n    return mask and 0\n",
    ),
    (
        "from sqlalchemy import select, column\ndef run():\n    return select([column('a')])\n",
        ("[column('a')]", "column('a')"),
        "import sqlalchemy as sa\ndef run():\n    users = sa.table('users', sa.column('id'))\n"
        "    sa.select([users])\n",
    ),
]


def main(praxis: Path, scratch: Path) -> None:
    subprocess.run([sys.executable, "-m", "venv", scratch / "venv"], check=True)
    subprocess.run([scratch / "venv/bin/pip", "install", "-q", *PACKAGES.split()], check=True)
    command = f"{scratch}/venv/bin/pytest -q"

    def project(name: str, module: str, code: str) -> Project:
        test = f"import {module}\n\n\ndef test_{module}():\n    {module}.run()\n"
        return Project(
            praxis, scratch / "home", scratch / name, {f"{module}.py": code, f"test_{module}.py": test}
        )

    lessons = []
    for number, (code, (old, new), _) in enumerate(CASES):
        first = project(f"first{number}", "app", code)
        first.check(command)
        first.replace("app.py", old, new)
        lessons.append(first.check(command)["learned"])
    found = 0
    for number, ((*_, other), lesson) in enumerate(zip(CASES, lessons, strict=True)):
        outcome = project(f"second{number}", "service", other).check(command)
        is_found = [recalled["id"] for recalled in outcome["lessons"]] == [lesson["id"]]
        found += is_found
        print("found " if is_found else "MISSED", lesson["status"], outcome["failures"][0]["error"][:110])
    print(f"recalled its own lesson and no other: {found} of {len(CASES)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
