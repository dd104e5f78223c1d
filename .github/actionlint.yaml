paths:
  '**/*.yml':
    ignore:
      # GitHub has had this key since September 2026; actionlint 1.7.12 is older.
      - unexpected key "cache-mode"
