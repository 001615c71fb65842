skep_embed(spark_launcher.inc "" exec/dispatch/spark/*.java)
