#include "extension/pg/conninfo_cipher.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>

#include "extension/pg/catalog.hpp"
#include "extension/pg/random_bits.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "nodes/makefuncs.h"
#include "utils/syscache.h"
}

namespace snowflake {
namespace {

constexpr const char* kKeyServer = "snowflake_key";

// The stored form is this prefix and then, in hex, AES-256-GCM's nonce, tag and ciphertext.
constexpr std::string_view kPrefix = "encrypted:";
constexpr std::size_t kKeySize = 32;
constexpr std::size_t kNonceSize = 12;
constexpr std::size_t kTagSize = 16;
constexpr std::size_t kHeaderSize = kNonceSize + kTagSize;

enum Direction { kDecrypt = 0, kEncrypt = 1 };  // as EVP_CipherInit_ex numbers them

using Bytes = std::span<unsigned char>;

// A zero byte follows them, so that decrypted ones are a string.
Bytes allocate(std::size_t size) { return {static_cast<unsigned char*>(palloc0(size + 1)), size}; }

Bytes random_bytes(std::size_t size) {
  const Bytes bytes = allocate(size);
  std::ranges::generate(bytes, [] { return static_cast<unsigned char>(random_word()); });
  return bytes;
}

char* to_hex(Bytes bytes) {
  auto* hex = static_cast<char*>(palloc0(2 * bytes.size() + 1));
  hex_encode(reinterpret_cast<const char*>(bytes.data()), bytes.size(), hex);
  return hex;
}

Bytes from_hex(std::string_view hex) {
  const Bytes bytes = allocate(hex.size() / 2);
  return bytes.first(hex_decode(hex.data(), hex.size(), reinterpret_cast<char*>(bytes.data())));
}

std::optional<Bytes> find_key() {
  const Oid server = get_foreign_server_oid(kKeyServer, true);
  if (!SearchSysCacheExists2(USERMAPPINGUSERSERVER, InvalidOid, ObjectIdGetDatum(server))) {
    return std::nullopt;
  }
  const List* options = GetUserMapping(InvalidOid, server)->options;
  const Bytes key = from_hex(options != NIL ? defGetString(linitial_node(DefElem, options)) : "");
  return key.size() == kKeySize ? std::optional{key} : std::nullopt;
}

// Not by SQL, whose text pg_stat_statements and audit logs would keep.
Bytes create_key() {
  const Bytes key = random_bytes(kKeySize);
  RoleSpec everyone{.type = T_RoleSpec, .roletype = ROLESPEC_PUBLIC};
  CreateUserMappingStmt mapping{
      .type = T_CreateUserMappingStmt,
      .user = &everyone,
      .servername = pstrdup(kKeyServer),
      .options = lappend(
          NIL, makeDefElem(pstrdup("key"), reinterpret_cast<Node*>(makeString(to_hex(key))), -1))};
  CreateUserMapping(&mapping);
  CommandCounterIncrement();
  return key;
}

// Works in place on a nonce, a tag and a text. Decryption fails under any other key.
bool apply_cipher(Direction direction, Bytes key, Bytes message) {
  unsigned char* tag = message.data() + kNonceSize;
  unsigned char* body = message.data() + kHeaderSize;
  int written = 0;
  EVP_CIPHER_CTX* context = EVP_CIPHER_CTX_new();
  const bool succeeded = context != nullptr &&
                         EVP_CipherInit_ex(context, EVP_aes_256_gcm(), nullptr, key.data(),
                                           message.data(), direction) == 1 &&
                         EVP_CipherUpdate(context, body, &written, body,
                                          static_cast<int>(message.size() - kHeaderSize)) == 1 &&
                         (direction == kEncrypt ||
                          EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, kTagSize, tag) == 1) &&
                         EVP_CipherFinal_ex(context, body + written, &written) == 1 &&
                         (direction == kDecrypt ||
                          EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, kTagSize, tag) == 1);
  EVP_CIPHER_CTX_free(context);
  ERR_clear_error();  // the process's TLS connection reads the same queue
  return succeeded;
}

const char* encrypt(std::string_view conninfo) {
  const std::optional<Bytes> key = find_key();
  const Bytes message = allocate(kHeaderSize + conninfo.size());
  std::ranges::copy(random_bytes(kNonceSize), message.begin());
  std::ranges::copy(conninfo, message.begin() + kHeaderSize);
  if (!apply_cipher(kEncrypt, key ? *key : create_key(), message)) {
    ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_INVOCATION_EXCEPTION),
            errmsg("could not encrypt the registry's connection string"),
            errhint("Check that the server's OpenSSL configuration provides AES-256-GCM."));
  }
  return psprintf("%.*s%s", static_cast<int>(kPrefix.size()), kPrefix.data(), to_hex(message));
}

}  // namespace

const char* encrypt_conninfo(const char* conninfo) {
  return conninfo != nullptr && installation().catalog == Catalog::kCurrent ? encrypt(conninfo)
                                                                            : conninfo;
}

std::optional<const char*> decrypt_conninfo(const char* stored) {
  if (stored == nullptr || !std::string_view{stored}.starts_with(kPrefix)) {
    return stored;
  }
  const std::optional<Bytes> key = find_key();
  const Bytes message = from_hex(stored + kPrefix.size());
  if (!key || message.size() < kHeaderSize || !apply_cipher(kDecrypt, *key, message)) {
    return std::nullopt;
  }
  return reinterpret_cast<const char*>(message.data() + kHeaderSize);
}

std::span<const char*> decrypt_conninfos(Datum stored) {
  const std::span<const char*> conninfos = to_texts(stored);
  for (const char*& conninfo : conninfos) {
    const std::optional<const char*> decrypted = decrypt_conninfo(conninfo);
    if (!decrypted) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
              errmsg("could not decrypt the segment's list of registries"),
              errdetail("The user mapping of server %s was removed or changed.", kKeyServer),
              errhint("As a superuser, call snowflake_set_segment_registries() again."));
    }
    conninfo = *decrypted;
  }
  return conninfos;
}

// For the migration that encrypts what earlier releases stored.
SQL_FUNCTION(snowflake_encrypt_conninfo) {
  PG_RETURN_TEXT_P(cstring_to_text(encrypt(text_argument(fcinfo, 0))));
}

}  // namespace snowflake
