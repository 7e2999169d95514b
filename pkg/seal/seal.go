// Package seal encrypts the credentials that wait in the ledger with their request.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
)

// MinKeyBytes is the length below which a key could be guessed.
const MinKeyBytes = 32

// Seal encrypts a secret, so that it opens only with the same key and purpose.
func Seal(key, purpose, secret string) []byte {
	return cipherFor(key, purpose).Seal(nil, nil, []byte(secret), nil)
}

// Open undoes Seal.
func Open(key, purpose string, sealed []byte) (string, error) {
	secret, err := cipherFor(key, purpose).Open(nil, nil, sealed, nil)
	return string(secret), err
}

// cipherFor derives a key for each purpose, so random nonces never run out. Its steps fail only on a wrong key size.
func cipherFor(key, purpose string) cipher.AEAD {
	derived, _ := hkdf.Key(sha256.New, []byte(key), nil, purpose, 32)
	block, _ := aes.NewCipher(derived)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return aead
}
