"""`make demo`: set the shop up the first time, then serve it."""

import secrets
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management import BaseCommand, CommandError, call_command
from django.core.servers.basehttp import run
from django.core.wsgi import get_wsgi_application
from django.db import transaction

from recframework.engine.publishing import published_manifest
from shop_demo.settings import DEMO_DIR
from shop_demo.showroom.models import Persona, Showroom
from shop_demo.showroom.placements import create_placements
from shop_demo.showroom.seed import retail, simulation
from shop_demo.showroom.seed.experiments import create_experiments


class Command(BaseCommand):
    help = "Fill the demo shop and build its recommendations, unless that is done; then serve it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--port", type=int, default=8000, help="0 takes any free port")
        parser.add_argument("--data", type=Path, help="Online Retail, instead of simulated data")
        parser.add_argument("--shoppers", type=int, default=650, help="How many to simulate")
        parser.add_argument("--no-serve", action="store_true", help="Stop after setting up")

    def handle(self, *args: Any, **options: Any) -> None:
        call_command("migrate", verbosity=0)
        showroom = Showroom.objects.first() or self.fill(options["data"], options["shoppers"])
        if options["data"] and showroom.simulated:
            raise CommandError(f"{DEMO_DIR} holds the simulated shop. Set another DEMO_DIR.")
        if not published_manifest():
            call_command("recs_build")
        if not options["no_serve"]:
            self.serve(options["port"], showroom)

    @transaction.atomic
    def fill(self, data: Path | None, shoppers: int) -> Showroom:
        if data:
            self.stdout.write(f"Loading {data}…")
            retail.load(data.expanduser())
        else:
            self.stdout.write("Simulating a year of shopping…")
            simulation.simulate(shoppers)
        create_placements()
        create_experiments()
        password = secrets.token_hex(6)
        admin = User.objects.create_superuser("admin", password=password)
        User.objects.filter(pk__in=Persona.objects.values("accounts")).update(
            password=admin.password
        )
        return Showroom.objects.create(simulated=not data, password=password)

    def serve(self, port: int, showroom: Showroom) -> None:
        def announce(port: object) -> None:
            address = f"http://127.0.0.1:{port}"
            shopper = User.objects.filter(pk__in=Persona.objects.values("accounts")).first()
            self.stdout.write(
                f"\nThe shop   {address}/\n"
                f"One click  {address}/demo/shoppers/\n"
                f"The admin  {address}/admin/\n"
                f"Logins     admin or {shopper}, with the password {showroom.password}\n"
                f"Data       {DEMO_DIR} (delete it to start again)\n\n"
                "Ctrl-C stops the server."
            )
            self.stdout.flush()

        try:
            with suppress(KeyboardInterrupt):
                run("127.0.0.1", port, get_wsgi_application(), threading=True, on_bind=announce)
        except (OSError, OverflowError) as error:
            raise CommandError(f"Cannot listen on port {port}: {error}. Try PORT=8001.") from error
