"""Run by conda-build's own Python: print what it makes of each recipe."""

import json
import sys

from conda_build import api

found = {}
for recipe in sys.argv[2:]:
    rendered = api.render(recipe, finalize=False, bypass_env_check=True, croot=sys.argv[1], verbose=False)
    found[recipe] = [
        {
            "name": meta.name(),
            "version": meta.version(),
            "string": meta.build_id(),
            **{section: meta.get_value(f"requirements/{section}") for section in ("build", "host", "run")},
            "run_exports": meta.get_value("build/run_exports"),
            "lists": {key: value for key, value in meta.get_section("build").items() if key.endswith("list")},
            "script_env": meta.get_value("build/script_env"),
            "source": next(iter(meta.get_section("source")), {}),
            "about": meta.get_section("about"),
            "extra": meta.get_section("extra"),
        }
        for meta, _, _ in rendered
    ]
print(json.dumps(found))
