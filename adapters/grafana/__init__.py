"""Grafana: a data source, dashboards and alert rules for one site, as provisioning files."""
