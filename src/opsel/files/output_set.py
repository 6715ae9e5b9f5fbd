STAGING_FOLDER = ".opsel-update.tmp"
