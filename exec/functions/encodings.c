/* Digests, ciphers, and other spellings of numbers and bytes. */
#include "exec/functions/scalar.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <zlib.h>

enum { MAX_RADIX = 36 };

static const char upper_digits[] = G_CSET_DIGITS G_CSET_A_2_Z, lower_digits[] = G_CSET_DIGITS G_CSET_a_2_z;

/* Digests */

static bool return_hex(SkepRow *row, const uint8_t *bytes, size_t length, const char *digits) {
    char *out = skep_return_space(row, 2 * length);
    for (size_t i = 0; out && i < length; i++) {
        out[2 * i] = digits[bytes[i] >> 4];
        out[2 * i + 1] = digits[bytes[i] & 15];
    }
    return out != NULL;
}

/* Looking an algorithm up costs OpenSSL more than a short digest does. */
static void *fetch_algorithm(const char *name, size_t length G_GNUC_UNUSED, GError **error) {
    EVP_MD *algorithm = EVP_MD_fetch(NULL, name, NULL);
    if (!algorithm)
        skep_set_error(error, SKEP_ERROR_UNSUPPORTED, SKEP_NO_POS, "OpenSSL does not offer %s here", name);
    return algorithm;
}

static bool return_digest(SkepRow *row, const char *name) {
    static const SkepCompiler algorithms = {fetch_algorithm, (GDestroyNotify)EVP_MD_free};
    const EVP_MD *algorithm = skep_compiled(row->call, &(SkepValue){.bytes = name, .length = strlen(name)},
                                            &algorithms, &row->error);
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned length;
    if (!algorithm)
        return false;
    if (!EVP_Digest(row->args[0].bytes, row->args[0].length, digest, &length, algorithm, NULL))
        return skep_fail(&row->error, SKEP_ERROR_INTERNAL, "OpenSSL failed to compute %s", name);
    return return_hex(row, digest, length, lower_digits);
}

SKEP_ROW_FUNCTION(md5) {
    return return_digest(row, "MD5");
}

SKEP_ROW_FUNCTION(sha1) {
    return return_digest(row, "SHA1");
}

SKEP_ROW_FUNCTION(sha2) {
    switch ((int32_t)row->args[1].integer) {
    case 1:
        return sha1_row(row);
    case 224:
        return return_digest(row, "SHA224");
    case 0:
    case 256:
        return return_digest(row, "SHA256");
    case 384:
        return return_digest(row, "SHA384");
    case 512:
        return return_digest(row, "SHA512");
    default:
        return false;
    }
}

SKEP_ROW_FUNCTION(crc32) {
    return skep_return_integer(row, crc32(0, (const Bytef *)row->args[0].bytes, row->args[0].length));
}

SKEP_ROW_FUNCTION(mask_hash) {
    return skep_type_is_text(row->call->result_type) && return_digest(row, "SHA256");
}

/* Ciphers */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

static bool apply_aes(SkepRow *row, bool is_encrypting) {
    const SkepValue *input = &row->args[0], *key = &row->args[1];
    const EVP_CIPHER *cipher = key->length == 16   ? EVP_aes_128_ecb()
                               : key->length == 24 ? EVP_aes_192_ecb()
                               : key->length == 32 ? EVP_aes_256_ecb()
                                                   : NULL;
    uint8_t *out =
        cipher ? (uint8_t *)skep_return_space(row, (uint64_t)input->length + EVP_MAX_BLOCK_LENGTH) : NULL;
    g_autoptr(EVP_CIPHER_CTX) context = EVP_CIPHER_CTX_new();
    int n_body = 0, n_tail = 0;
    bool is_done =
        out && EVP_CipherInit(context, cipher, (const uint8_t *)key->bytes, NULL, is_encrypting) &&
        EVP_CipherUpdate(context, out, &n_body, (const uint8_t *)input->bytes, (int)input->length) &&
        ((input->length == 0 && !is_encrypting) || EVP_CipherFinal(context, out + n_body, &n_tail));
    ERR_clear_error();
    return is_done && skep_return_slice(row, (const char *)out, (size_t)n_body + n_tail);
}

SKEP_ROW_FUNCTION(aes_encrypt) {
    return apply_aes(row, true);
}

SKEP_ROW_FUNCTION(aes_decrypt) {
    return apply_aes(row, false);
}

/* Numbers in other bases */

static bool return_in_radix(SkepRow *row, uint64_t number, unsigned radix, bool is_negative) {
    char text[65], *end = text + sizeof text, *at = end;
    do {
        *--at = upper_digits[number % radix];
        number /= radix;
    } while (number > 0);
    if (is_negative)
        *--at = '-';
    return skep_return_copy(row, at, end - at);
}

static bool resolve_hex(SkepSignature *signature, GError **error) {
    signature->result = skep_type(SKEP_TYPE_STRING);
    return skep_type_is_integral(signature->args[0]) || skep_resolve_usage(signature, error);
}

SKEP_ROW_FUNCTION(hex) {
    const SkepValue *value = &row->args[0];
    return skep_type_is_integral(row->call->arg_types[0])
               ? return_in_radix(row, (uint64_t)value->integer, 16, false)
               : return_hex(row, (const uint8_t *)value->bytes, value->length, upper_digits);
}

SKEP_ROW_FUNCTION(unhex) {
    const SkepValue *text = &row->args[0];
    unsigned byte = 0;
    for (uint32_t i = 0; i < text->length; i++) {
        if (!g_ascii_isxdigit(text->bytes[i]))
            return false;
        byte = byte << 4 | g_ascii_xdigit_value(text->bytes[i]);
        if ((text->length - i) % 2 == 1)
            g_string_append_c(row->text, (char)byte);
    }
    return skep_return_text(row);
}

SKEP_ROW_FUNCTION(bin) {
    return return_in_radix(row, (uint64_t)row->args[0].integer, 2, false);
}

/* Reads up to the first stray character, and stops at the greatest 64-bit number. */
static uint64_t read_in_radix(const char *at, const char *end, unsigned radix) {
    uint64_t number = 0;
    for (; at < end; at++) {
        const char *digit = memchr(upper_digits, g_ascii_toupper(*at), radix);
        if (!digit)
            break;
        if (__builtin_mul_overflow(number, radix, &number) ||
            __builtin_add_overflow(number, digit - upper_digits, &number))
            return UINT64_MAX;
    }
    return number;
}

SKEP_ROW_FUNCTION(conv) {
    const SkepValue *text = &row->args[0];
    SkepInt128 from = row->args[1].integer;
    SkepUInt128 to = skep_magnitude(row->args[2].integer);
    if (text->length == 0 || from < 2 || from > MAX_RADIX || to < 2 || to > MAX_RADIX)
        return false;
    bool has_minus = text->bytes[0] == '-', is_signed = row->args[2].integer < 0;
    uint64_t number = read_in_radix(text->bytes + has_minus, text->bytes + text->length, (unsigned)from);
    bool is_huge = number > INT64_MAX;
    if (is_signed)
        return return_in_radix(row, is_huge ? -number : number, (unsigned)to, has_minus || is_huge);
    return return_in_radix(row, !has_minus ? number : is_huge ? UINT64_MAX : -number, (unsigned)to, false);
}

/* Bytes as text */

SKEP_ROW_FUNCTION(base64) {
    g_autofree char *text = g_base64_encode((const guchar *)row->args[0].bytes, row->args[0].length);
    return skep_return_copy(row, text, strlen(text));
}

SKEP_ROW_FUNCTION(unbase64) {
    GString *text = row->text;
    for (uint32_t i = 0; i < row->args[0].length && row->args[0].bytes[i] != '='; i++) {
        char digit = row->args[0].bytes[i]; /* of either alphabet */
        if (g_ascii_isalnum(digit) || (digit && strchr("+/-_", digit)))
            g_string_append_c(text, digit == '-' ? '+' : digit == '_' ? '/' : digit);
    }
    g_string_truncate(text, text->len - (text->len % 4 == 1));
    while (text->len % 4 != 0)
        g_string_append_c(text, '=');
    gsize length = 0;
    if (text->len > 0)
        g_base64_decode_inplace(text->str, &length);
    return skep_return_copy(row, text->str, length);
}

static bool recode(SkepRow *row, bool is_encoding) {
    const SkepValue *input = &row->args[0];
    g_autofree char *named = g_strndup(row->args[1].bytes, row->args[1].length);
    /* Java writes UTF-16 big-endian after a byte order mark, and reads it so if there is no mark. */
    const char *charset = named;
    if (g_ascii_strcasecmp(named, "UTF-16") == 0) {
        bool has_mark =
            input->length >= 2 && (uint8_t)input->bytes[0] + (uint8_t)input->bytes[1] == 0xFE + 0xFF;
        charset = is_encoding || !has_mark ? "UTF-16BE" : named;
        g_string_append(row->text, is_encoding && input->length > 0 ? "\xFE\xFF" : "");
    }
    g_autoptr(GError) cause = NULL;
    gsize length;
    g_autofree char *output = g_convert(input->bytes, input->length, is_encoding ? charset : "UTF-8",
                                        is_encoding ? "UTF-8" : charset, NULL, &length, &cause);
    if (!output)
        return skep_fail(&row->error, SKEP_ERROR_DATA, "Cannot convert %s '%.100s': %s",
                         is_encoding ? "to" : "from", named, cause->message);
    g_string_append_len(row->text, output, (gssize)length);
    return skep_return_text(row);
}

SKEP_ROW_FUNCTION(encode) {
    return recode(row, true);
}

SKEP_ROW_FUNCTION(decode) {
    return recode(row, false);
}

SKEP_ROW_FUNCTION(deserialize) {
    if (!skep_text_is(&row->args[1], "gzip") && !skep_text_is(&row->args[1], "gzip(json-2.0)")) {
        if (skep_text_is(&row->args[1], "json-0.2"))
            return skep_return_slice(row, row->args[0].bytes, row->args[0].length);
        return skep_fail(&row->error, SKEP_ERROR_DATA, "The format given to deserialize must be 'gzip'");
    }
    g_autofree char *text = g_strndup(row->args[0].bytes, row->args[0].length);
    gsize length;
    g_autofree guchar *packed = g_base64_decode(text, &length);
    z_stream stream = {.next_in = packed, .avail_in = length};
    int status = inflateInit2(&stream, MAX_WBITS + 16); /* which asks for gzip's header */
    while (status == Z_OK && skep_check_length(row, row->text->len)) {
        char piece[1 << 14];
        stream.next_out = (Bytef *)piece;
        stream.avail_out = sizeof piece;
        status = inflate(&stream, Z_NO_FLUSH);
        g_string_append_len(row->text, piece, (char *)stream.next_out - piece);
        if (status == Z_STREAM_END && stream.avail_in > 0)
            status = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (status == Z_STREAM_END)
        return skep_return_text(row);
    return !row->error &&
           skep_fail(&row->error, SKEP_ERROR_DATA, "The text given to deserialize is not gzip in Base64");
}

// clang-format off
const SkepFunction skep_encoding_functions[] = {
    {.name = "aes_encrypt", .flags = SKEP_STRICT, .run = run_aes_encrypt,
     .usage = "aes_encrypt(binary data, binary key) -> binary",
     .summary = "Encrypts with AES in ECB mode. NULL unless the key has 16, 24 or 32 bytes.",
     .example = "hex(aes_encrypt('ABC', '1234567890123456'))", .result = "CBA4ACFB309839BA426E07D67F23564F"},
    {.name = "aes_decrypt", .flags = SKEP_STRICT, .run = run_aes_decrypt,
     .usage = "aes_decrypt(binary data, binary key) -> binary",
     .summary = "Undoes aes_encrypt. NULL if the result's padding is wrong.",
     .example = "hex(aes_decrypt(unhex('CBA4ACFB309839BA426E07D67F23564F'), '1234567890123456'))",
     .result = "414243"},
    {.name = "mask_hash", .flags = SKEP_STRICT, .resolve = skep_resolve_mask, .run = run_mask_hash,
     .usage = "mask_hash(any value) -> any",
     .summary = "The SHA-256 digest of text, in hexadecimal. NULL for any other type.",
     .example = "mask_hash('a') = sha2('a', 256)", .result = "true"},
    {.name = "md5", .flags = SKEP_STRICT, .run = run_md5, .usage = "md5(string data) -> string",
     .summary = "The MD5 digest of text or a binary, in hexadecimal.",
     .example = "md5('a')", .result = "0cc175b9c0f1b6a831c399e269772661"},
    {.name = "sha1", .flags = SKEP_STRICT, .run = run_sha1, .usage = "sha1(string data) -> string",
     .summary = "The SHA-1 digest of text or a binary, in hexadecimal.",
     .example = "sha1('a')", .result = "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"},
    {.name = "sha2", .flags = SKEP_STRICT, .run = run_sha2, .usage = "sha2(string data, int bits) -> string",
     .summary = "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.",
     .example = "substr(sha2('a', 256), 1, 16)", .result = "ca978112ca1bbdca"},
    {.name = "crc32", .flags = SKEP_STRICT, .run = run_crc32, .usage = "crc32(string data) -> bigint",
     .summary = "The CRC-32 of text or a binary.", .example = "crc32('a')", .result = "3904355907"},
    {.name = "hex", .flags = SKEP_STRICT, .resolve = resolve_hex, .run = run_hex,
     .usage = "hex(string data) -> string",
     .summary = "An integer, text or a binary in hexadecimal.", .example = "hex(255)", .result = "FF"},
    {.name = "unhex", .flags = SKEP_STRICT, .run = run_unhex, .usage = "unhex(string digits) -> binary",
     .summary = "The bytes that hexadecimal digits spell.",
     .example = "CAST(unhex('6869') AS STRING)", .result = "hi"},
    {.name = "bin", .flags = SKEP_STRICT, .run = run_bin, .usage = "bin(bigint n) -> string",
     .summary = "An integer in base 2.", .example = "bin(10)", .result = "1010"},
    {.name = "conv", .flags = SKEP_STRICT, .run = run_conv,
     .usage = "conv(string digits, int from, int to) -> string",
     .summary = "A 64-bit number in another base, from 2 to 36. A negative target base makes it signed.",
     .example = "conv('ff', 16, 10)", .result = "255"},
    {.name = "base64", .flags = SKEP_STRICT, .run = run_base64, .usage = "base64(binary data) -> string",
     .summary = "Bytes in Base64.", .example = "base64(CAST('hi' AS BINARY))", .result = "aGk="},
    {.name = "deserialize", .flags = SKEP_STRICT | SKEP_FN_MAY_FAIL | SKEP_FN_UNBOUNDED, .run = run_deserialize,
     .usage = "deserialize(string text, string format) -> string",
     .summary = "Text that was compressed in the format 'gzip', then written in Base64.",
     .example = "deserialize('H4sIAAAAAAAA/ytJLS4BAAx+f9gEAAAA', 'gzip')", .result = "test"},
    {.name = "unbase64", .flags = SKEP_STRICT, .run = run_unbase64,
     .usage = "unbase64(string text) -> binary",
     .summary = "The bytes that Base64 text spells.",
     .example = "CAST(unbase64('aGk=') AS STRING)", .result = "hi"},
    {.name = "encode", .flags = SKEP_STRICT | SKEP_FN_MAY_FAIL, .run = run_encode,
     .usage = "encode(string text, string charset) -> binary",
     .summary = "The bytes of text in a character set.",
     .example = "hex(encode('é', 'ISO-8859-1'))", .result = "E9"},
    {.name = "decode", .flags = SKEP_STRICT | SKEP_FN_MAY_FAIL, .run = run_decode,
     .usage = "decode(binary data, string charset) -> string",
     .summary = "The text that bytes spell in a character set.",
     .example = "decode(unhex('E9'), 'ISO-8859-1')", .result = "é"},
    {0}};
// clang-format on
