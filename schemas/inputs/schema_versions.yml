description: What the gateway serves for each schema version. Optional.
key: [schema_id, version]
columns:
  schema_id: {type: string, required: true, comment: "The schema."}
  version: {type: int, required: true, comment: "Its version."}
  temperature_by_type: {type: "map<string,double>", required: true, comment: "The temperature of each question type; 1.0 where it is not listed."}
  abstain_threshold: {type: double, comment: "The gateway abstains when confidence is under it."}
