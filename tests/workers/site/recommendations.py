import os

from django.db.backends.signals import connection_created

import recframework as recs
from recframework.engine.jobs import dispatch, resource_limits, runs, subprocesses
from tests.host import shop
from tests.workers.site import traps

recs.register("host.Product")(shop.Products)
recs.register("host.OrderLine")(shop.Purchases)

runs.LEASE = float(os.environ.get("SITE_LEASE", runs.LEASE))
resource_limits.GRACE = 2
if os.environ.get("SITE_LARGE"):  # and on a machine with cores to spare
    dispatch.SMALL_ITEMS, subprocesses.cores = 0, lambda: 8
connection_created.connect(traps.watch_queries)
