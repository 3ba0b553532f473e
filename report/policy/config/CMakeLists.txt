tcwatch_library(policy_config tcwatch_policy dep::toml)
