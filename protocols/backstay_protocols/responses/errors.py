from backstay_protocols.common.errors import error_response as error_response
