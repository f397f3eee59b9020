-- A job in a repository may have a set-up, and hosts that its tests may reach.
ALTER TABLE job ADD setup text, -- JSON, as plan_setup_field() writes it.
                ADD hosts text; -- Names, separated by spaces.
