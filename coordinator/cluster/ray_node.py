"""`ray`, but a head that it starts has no API server, so it takes no jobs and calls nobody.

python -m teamwire.coordinator.cluster.ray_node start --head ...
"""

from ray.scripts.scripts import main

from .ray_internals import without_api_server

if __name__ == "__main__":
    with without_api_server():
        main()
