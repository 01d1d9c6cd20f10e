// Prints, as a JSON list, the kinds of error that Cesium's validator finds in a tileset and its tiles.
const { Validators } = require("3d-tiles-validator");


const errors = (issue) => {
  if (issue.severity !== "ERROR") return [];
  return issue.causes?.length ? issue.causes.flatMap(errors) : [`${issue.type}: ${issue.message}`];
};
const print = console.log;
console.log = console.error;
Validators.validateTilesetFile(process.argv[2]).then((result) => {
  print(JSON.stringify([...new Set(result.issues.flatMap(errors))]));
});
