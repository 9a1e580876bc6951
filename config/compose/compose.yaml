# Broker, daemon, database and Grafana. It does not start until .env holds every password.
# Write each there in single quotes, or Compose cuts it at a $.
name: deformon

x-logging: &logging
  driver: local
  options: { max-size: 10m, max-file: "3" }

x-deformon: &deformon
  logging: *logging
  build: { context: ../.., dockerfile: config/compose/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]

services:
  broker:
    image: eclipse-mosquitto:2.0.20
    logging: *logging
    restart: unless-stopped
    environment:
      DAEMON_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
      LOGGER_PASSWORD: ${LOGGER_PASSWORD:?set it in .env}
    command:
      - sh
      - -ec
      - |
        umask 077
        mosquitto_passwd -b -c /mosquitto/data/passwords deformon "$$DAEMON_PASSWORD"
        mosquitto_passwd -b /mosquitto/data/passwords logger "$$LOGGER_PASSWORD"
        chown -R mosquitto:mosquitto /mosquitto/data
        exec mosquitto -c /etc/broker.conf
    # Plain MQTT stays on this machine. For loggers on the network, add a TLS listener first.
    ports: ["127.0.0.1:1883:1883"]
    volumes:
      - ./broker.conf:/etc/broker.conf:ro
      - ../mosquitto/deformon.conf:/etc/broker.d/deformon.conf:ro
      - broker:/mosquitto/data

  database:
    image: influxdb:1.8
    logging: *logging
    restart: unless-stopped
    environment:
      INFLUXDB_DB: monitoring
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_HTTP_LOG_ENABLED: "false"
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_ADMIN_USER: admin
      INFLUXDB_ADMIN_PASSWORD: ${INFLUX_ADMIN_PASSWORD:?set it in .env}
      INFLUXDB_WRITE_USER: deformon
      INFLUXDB_WRITE_USER_PASSWORD: ${INFLUX_WRITE_PASSWORD:?set it in .env}
      INFLUXDB_READ_USER: grafana
      INFLUXDB_READ_USER_PASSWORD: ${INFLUX_READ_PASSWORD:?set it in .env}
    # The image puts its passwords into InfluxQL as they are, and Grafana expands a $ in one.
    entrypoint:
      - sh
      - -ec
      - |
        case "$$INFLUXDB_ADMIN_PASSWORD$$INFLUXDB_WRITE_USER_PASSWORD$$INFLUXDB_READ_USER_PASSWORD" in
          *[!A-Za-z0-9._-]*) echo "InfluxDB's passwords may have only letters, digits, . _ and -" >&2; exit 2 ;;
        esac
        exec /entrypoint.sh influxd
    volumes: ["database:/var/lib/influxdb"]

  daemon:
    <<: *deformon
    restart: unless-stopped
    command: [run, /site.toml]
    stop_grace_period: 60s
    depends_on: [broker]
    # The variables that url_env names, for [[notify]] and [heartbeat], without quotes.
    env_file: [{ path: notify.env, required: false, format: raw }]
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in .env}
      INFLUX_PASSWORD: ${INFLUX_WRITE_PASSWORD:?set it in .env}
    volumes: ["./site.toml:/site.toml:ro", "state:/state"]

  provisioning:
    <<: *deformon
    command: [grafana, /site.toml, --out, /etc/grafana/provisioning, "--contact=${GRAFANA_CONTACT:-}"]
    volumes: ["./site.toml:/site.toml:ro", "provisioning:/etc/grafana/provisioning"]

  grafana:
    image: grafana/grafana:12.2.0
    logging: *logging
    restart: unless-stopped
    depends_on:
      provisioning: { condition: service_completed_successfully }
    # GF_SMTP_ENABLED, GF_SMTP_HOST and the rest, without which no mail is sent to GRAFANA_CONTACT.
    env_file: [{ path: grafana.env, required: false, format: raw }]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      DEFORMON_INFLUX_READ_SECRET: ${INFLUX_READ_PASSWORD:?set it in .env}
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["provisioning:/etc/grafana/provisioning:ro", "grafana:/var/lib/grafana"]

volumes:
  broker:
  database:
  state:
  provisioning:
  grafana:
