skep_embed(java_host.inc "" jvm/host/*.java)
