channels: [conda-forge]
dependencies: [mysql-server]
