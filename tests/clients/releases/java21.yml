# Hive 4.2's clients need Java 21, which Debian 12 lacks.
channels:
  - conda-forge
dependencies:
  - openjdk=21
