package restapi

// WatchesPath is an addition to ONAP's API: GET is dmi.v1.Dmi's ListWatches, with the request in the query and protobuf's JSON.
const WatchesPath = "/dmi/v1/watches"
