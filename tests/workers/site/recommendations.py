import os

from django.db.backends.signals import connection_created

import recframework as recs
from recframework.engine.jobs import clocks, dispatch, helpers
from tests.host import shop
from tests.workers.site import traps

recs.register("host.Product")(shop.Products)
recs.register("host.OrderLine")(shop.Purchases)

clocks.LEASE = float(os.environ.get("SITE_LEASE", clocks.LEASE))
clocks.GRACE = 2
if os.environ.get("SITE_LARGE"):  # and on a machine with cores to spare
    dispatch.SMALL_ITEMS, helpers.cores = 0, lambda: 8
connection_created.connect(traps.watch_queries)
