package httpx

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"net/http"
	"strings"

	"example.com/ncmp/internal/problem"
)

// checkDigests holds a body against Content-MD5, and against Content-Digest as RFC 9530 has it.
func checkDigests(header http.Header, body []byte) error {
	for _, claimed := range header.Values("Content-MD5") {
		if sum := md5.Sum(body); !isBase64Of(claimed, sum[:]) {
			return wrongDigest("Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
		}
	}
	members, verified := strings.Join(header.Values("Content-Digest"), ","), false
	sums := map[string][]byte{}
	for member := range strings.SplitSeq(members, ",") {
		member, _, _ = strings.Cut(member, ";")
		algorithm, claimed, _ := strings.Cut(member, "=")
		algorithm = strings.ToLower(strings.TrimSpace(algorithm))
		if sums[algorithm] == nil {
			sums[algorithm] = sumOf(algorithm, body)
		}
		if sum := sums[algorithm]; sum != nil {
			if verified = isBase64Of(claimed, sum); !verified {
				return wrongDigest("Content-Digest", algorithm+"=:"+base64.StdEncoding.EncodeToString(sum)+":")
			}
		}
	}
	if members != "" && !verified {
		return problem.Invalid("Content-Digest cannot be checked", "Give sha-256=:<base64>: or sha-512=:<base64>:.")
	}
	return nil
}

func sumOf(algorithm string, body []byte) []byte {
	switch algorithm {
	case "sha-256":
		return new(sha256.Sum256(body))[:]
	case "sha-512":
		return new(sha512.Sum512(body))[:]
	}
	return nil
}

func isBase64Of(claimed string, sum []byte) bool {
	return strings.Trim(claimed, " \t:=") == base64.RawStdEncoding.EncodeToString(sum)
}

func wrongDigest(header, actual string) error {
	return problem.Invalid("The body does not match its "+header, "That of the body that arrived is %s. Nothing was done.", actual)
}
