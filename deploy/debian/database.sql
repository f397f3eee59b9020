-- For a superuser of this host's PostgreSQL. The daemons log in as their own users, with no password.
CREATE ROLE reflex IN ROLE pg_read_all_stats;
CREATE DATABASE reflex OWNER reflex ENCODING UTF8 TEMPLATE template0;
CREATE ROLE "reflex-broker" LOGIN IN ROLE reflex;
CREATE ROLE "reflex-scheduler" LOGIN IN ROLE reflex;
ALTER ROLE "reflex-broker" SET role = reflex;
ALTER ROLE "reflex-scheduler" SET role = reflex;
CREATE ROLE reflex_report LOGIN;
ALTER ROLE reflex_report SET jit = off;
